// Package settings reads what a user has set: a flag, else a P2PMR_* variable, else the config
// file, else the default.
package settings

import (
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/s3"
)

// Config names the flag, and with it the variable, that says where the config file is.
const Config = "config"

// Settings holds the checked values. One that is not set and has no fixed default is zero.
type Settings struct {
	Via                     string
	Cluster, Scratch        string
	Dir                     string
	Listen, Advertise, Rack string
	HTTP, Hive              string
	HTTPHosts               []string
	ZooKeeper, HBase        string
	Allow                   []netip.Prefix
	TaskUser                string
	Init                    bool
	Join                    string
	MilliCPUs, Memory       int64
	ShardSize               int64
	Storage                 int64
	DeadAfter, Trash        time.Duration
	Replicas                int
	LogJSON                 bool
	LogLevel                slog.Level
	S3                      s3.Config

	sources map[string]string
}

// Source says where a setting came from, such as "--dir" or "P2PMR_DIR". It is "" for a default.
func (s *Settings) Source(name string) string { return s.sources[name] }

// AddFlags declares the flags of the named settings.
func AddFlags(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		if k, _ := lookup(name); name == Init || name == S3PathStyle || name == S3InstanceRole {
			flags.Bool(name, false, k.help)
		} else {
			flags.String(name, k.preset, k.help)
		}
	}
}

// Load reads the named settings, and no others, since a flag of the same name may mean something
// else to a command. Its errors are *api.UsageError.
func Load(flags *pflag.FlagSet, names ...string) (*Settings, error) {
	v := viper.New()
	for _, name := range append([]string{Config}, names...) {
		v.MustBindEnv(name, variable(name))
		if flag := flags.Lookup(name); flag != nil {
			// An empty path is most likely an unset shell variable, and the default would be the wrong place.
			if k, _ := lookup(name); flag.Changed && flag.Value.String() == "" && (k.path || name == Config || name == TaskUser) {
				return nil, api.Usagef("--%s is empty; give it a value or leave it out", name)
			}
			if err := v.BindPFlag(name, flag); err != nil {
				return nil, err
			}
		}
	}
	file, err := readFile(v.GetString(Config))
	if err != nil {
		return nil, err
	}
	if err := v.MergeConfigMap(file.values); err != nil {
		return nil, err
	}

	s := &Settings{sources: map[string]string{}}
	for _, name := range names {
		k, _ := lookup(name)
		v.SetDefault(name, k.preset)
		switch {
		case flags.Changed(name):
			s.sources[name] = "--" + name
		case os.Getenv(variable(name)) != "":
			s.sources[name] = variable(name)
		default:
			s.sources[name] = file.sources[name]
		}
		// A switch that was not given is neither on nor off.
		if text := v.GetString(name); text != "" && s.sources[name] != "" || k.preset != "" {
			if err := k.set(s, text); err != nil {
				return nil, api.Usagef("%s is %q, which %v", s.sources[name], text, err)
			}
		}
	}
	return s, nil
}

func lookup(name string) (key, bool) {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); i >= 0 {
		return keys[i], true
	}
	return key{}, false
}

func variable(name string) string {
	return "P2PMR_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}
