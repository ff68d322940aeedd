package settings

import (
	"math"
	"time"
)

// FlushMode says when a send is acknowledged.
type FlushMode string

// The flush modes.
const (
	SyncFlush  FlushMode = "SYNC_FLUSH"
	AsyncFlush FlushMode = "ASYNC_FLUSH"
)

const maxSegmentSize = 128 << 20

// Storage says where messages are kept, how safely and for how long.
type Storage struct {
	StorePathRootDir        string
	FlushDiskType           FlushMode
	FileReservedTime        time.Duration
	MaxStoreBytes           int64
	MinFreeDiskBytes        int64
	MappedFileSizeCommitLog int64
}

func (s *Storage) declare() (string, []Setting) {
	return "Storage", []Setting{
		declare("storePathRootDir", requiredText(&s.StorePathRootDir), "./data",
			"The data folder. Not used under --dev.").path(),
		declare("flushDiskType", oneOf(&s.FlushDiskType, SyncFlush, AsyncFlush), string(SyncFlush),
			"SYNC_FLUSH acknowledges after fsync. ASYNC_FLUSH acknowledges after the write, so a power cut may lose the latest messages."),
		declare("fileReservedTime", duration(&s.FileReservedTime, "h", time.Millisecond), "72",
			"How long messages are kept.").live(),
		declare("maxStoreBytes", size(&s.MaxStoreBytes, 0, math.MaxInt64), "0",
			"Delete the oldest messages while the log is larger than this. 0 means no limit.").live(),
		declare("minFreeDiskBytes", size(&s.MinFreeDiskBytes, 0, math.MaxInt64), "256MiB",
			"Refuse sends while the disk has less room than this.").live(),
		declare("mappedFileSizeCommitLog", field(&s.MappedFileSizeCommitLog, "bytes", parseSegmentSize, formatInteger), "128MiB",
			"Size of a log segment, the unit of deletion. Larger values are lowered to the default."),
	}
}

// parseSegmentSize lowers instead of refusing, since many config files spell out Apache RocketMQ's 1 GiB.
func parseSegmentSize(text string) (int64, error) {
	n, err := parseSize[int64](text, 4<<10, math.MaxInt64)
	return min(n, maxSegmentSize), err
}
