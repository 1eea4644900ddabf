// Package list has what package slices lacks.
package list

import "github.com/netup/netup/internal/core/slices"

// Unique drops repeats in place, and keeps the order.
func Unique[T comparable](items []T) []T { return UniqueBy(items, func(item T) T { return item }) }

// UniqueBy is Unique for items that count as the same when their keys are.
func UniqueBy[T any, K comparable](items []T, key func(T) K) []T {
	if len(items) < 2 {
		return items
	}
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeat := seen[key(item)]
		seen[key(item)] = true
		return repeat
	})
}

// Add appends those items that the list lacks.
func Add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
