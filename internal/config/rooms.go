package config

// RoomSettings are the top-level fields for waiting rooms, the challenge and pages.
type RoomSettings struct{}

func (f *File) checkRooms() error { return nil }
