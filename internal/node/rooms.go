package node

import (
	"fmt"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/room"
)

func (v *stageVersion) buildRooms(file *config.File) error {
	for i := range file.Rooms {
		settings := &file.Rooms[i]
		built, err := v.buildRoom(settings, file.RoomOptions(settings))
		if err != nil {
			return fmt.Errorf("room %s: %w", settings.Name, err)
		}
		v.rooms = append(v.rooms, built)
	}
	// The stage outlasts the last room, to send on those who were waiting for it.
	if len(v.rooms) > 0 || v.set.current.Load().stages.Rooms != nil {
		v.stages.Rooms = v.rooms
	}
	v.stages.Timing = v.rooms.Timing()
	return nil
}

func (v *stageVersion) buildRoom(settings *config.Room, options room.Options) (*room.Room, error) {
	set := v.set
	options.Keys = set.ring.Keys("room tickets")
	options.Challenger = v.challenger
	options.Site = v.site
	options.Clients = &set.clients
	options.Store = set.store
	options.Log = set.log
	v.rules[settings.Name] = settings.LineRules()
	if running := set.rooms().Named(settings.Name); running != nil {
		return running.With(options)
	}
	added, err := set.openLine(settings.Name, v.rules[settings.Name])
	if err != nil {
		return nil, err
	}
	v.added[settings.Name] = added
	options.Line = added
	return room.New(options)
}
