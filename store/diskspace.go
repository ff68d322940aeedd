package store

// DiskSpace returns the room left on the store's disk, and its size.
func (s *Store) DiskSpace() (free, total int64, err error) {
	usage, err := s.folder.fs.GetDiskUsage(s.folder.dir)
	return int64(usage.AvailBytes), int64(usage.AvailBytes + usage.UsedBytes), err
}

// FreeBytes returns the room left on the store's disk.
func (s *Store) FreeBytes() (int64, error) {
	free, _, err := s.DiskSpace()
	return free, err
}
