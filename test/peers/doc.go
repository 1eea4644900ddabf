// Package peers lets another network manager and netup each bring up the same files, and compares
// what they have built. All sets run in one guest, under test/run --all.
package peers
