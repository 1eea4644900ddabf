package networkd

import (
	"errors"
	"path"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// credentialStores are the folders from which systemd hands plain credentials to networkd.
var credentialStores = []string{"/etc/credstore/", "/run/credstore/", "/usr/lib/credstore/"}

// findCredential returns the path of its file or, with false, the one that it should have.
func (r *reader) findCredential(name string) (string, bool) {
	for _, store := range credentialStores {
		if len(r.files.Glob(input.Literal(store+name))) > 0 {
			return store + name, true
		}
	}
	return credentialStores[0] + name, false
}

// credential reads a line such as PrivateKey=@NAME as the key's file.
func (v *view) credential(schema *kind.Schema, key kind.Key, o model.Option) []model.Setting {
	name := o.Value[1:]
	inFile, known := schema.Key(key.Names[0] + "_file")
	if !known || strings.Contains(name, "/") {
		fault := errors.New("netup takes only a private or preshared key from a credential, by its plain name; write the value here")
		return []model.Setting{{Kind: key.Kind, Key: key.Names[0], Faults: []error{fault}, From: o}}
	}
	file, found := v.findCredential(name)
	if !found {
		v.warnf(&o.Pos, `%s: netup reads no encrypted credential, and none that a unit loads; put the key in %s, as with "systemd-creds decrypt"`, written(&o), file)
	}
	o.Value = file
	return inFile.Read(o)
}

// defaultCredential gives a WireGuard link that states no private key the one that is named after its file.
func (v *view) defaultCredential(d *netdev, schema *kind.Schema) {
	if v.merged("WireGuard").last("PrivateKey PrivateKeyFile").Name != "" {
		return
	}
	if file, found := v.findCredential("network.wireguard.private." + strings.TrimSuffix(path.Base(v.unit.path), ".netdev")); found {
		key, _ := schema.Key("private_key_file")
		d.Settings = append(d.Settings, key.Read(model.Option{Name: "PrivateKeyFile", Value: file, Pos: d.Pos})...)
	}
}
