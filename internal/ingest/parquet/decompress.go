package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// zstdRatio is that of a block of one repeated byte.
const zstdRatio = 1 << 15

// bestRatios are the most that the codecs can shrink anything by. Brotli has no such bound that is of use.
var bestRatios = map[compress.Compression]int{
	compress.Codecs.Snappy: 22, compress.Codecs.Lz4: 255, compress.Codecs.Lz4Raw: 255, compress.Codecs.Gzip: 1032,
	compress.Codecs.Zstd: zstdRatio,
}

// mayExpand reports whether so many stored bytes can stand for a size.
func mayExpand(codec compress.Compression, stored, size int) bool {
	ratio, bounded := bestRatios[codec]
	return !bounded || size <= ratio*stored
}

// The library's decoder would believe the size in a frame's header.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

var errPageSize = errors.New("its size is not the stated one")

func (r *pageReader) decompress(src []byte, size int) (data []byte, err error) {
	codec := r.chunk.Compression()
	switch {
	case codec == compress.Codecs.Uncompressed:
		return src, nil
	case size == 0:
		return nil, nil
	case bestRatios[codec] > 0:
		r.opened = vector.Resize(r.opened, size)
	}
	switch codec {
	case compress.Codecs.Snappy:
		if n, _ := s2.DecodedLen(src); n == size {
			data, err = s2.Decode(r.opened, src)
		}
	case compress.Codecs.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			data, err = decoder.DecodeAll(src, r.opened[:0])
		}
	case compress.Codecs.Lz4: // writers disagree on whether that means Hadoop's framing
		if data = hadoopLZ4(r.opened, src); len(data) != size {
			data, err = decompressAs(compress.Codecs.Lz4Raw, r.opened, src)
		}
	case compress.Codecs.Gzip, compress.Codecs.Lz4Raw:
		data, err = decompressAs(codec, r.opened, src)
	case compress.Codecs.Brotli:
		r.opened, err = unbrotli(r.opened, src, size)
		data = r.opened
	default:
		return nil, sqlerr.Unsupported("Parquet's compression %s", codec)
	}
	if err == nil && len(data) != size {
		err = errPageSize
	}
	if err != nil {
		return nil, fmt.Errorf("a page cannot be decompressed: %w", err)
	}
	return data, nil
}

func decompressAs(name compress.Compression, dst, src []byte) ([]byte, error) {
	codec, err := compress.GetCodec(name)
	if err != nil {
		return nil, err
	}
	return compress.Decode(codec, dst, src)
}

// unbrotli lets dst grow with what src holds, and stops once that is more than size.
func unbrotli(dst, src []byte, size int) ([]byte, error) {
	codec, err := compress.GetCodec(compress.Codecs.Brotli)
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(dst[:0])
	_, err = out.ReadFrom(io.LimitReader(codec.(compress.StreamingCodec).NewReader(bytes.NewReader(src)), int64(size)+1))
	return out.Bytes(), err
}

// hadoopLZ4 decodes as much of src as is in frames: a size, and then blocks that each follow their stored size.
func hadoopLZ4(dst, src []byte) []byte {
	done := 0
	for frameEnd := 0; len(src) >= 4; {
		n := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; done == frameEnd {
			frameEnd += n
			continue
		}
		if n > len(src) || frameEnd > len(dst) {
			break
		}
		block, err := decompressAs(compress.Codecs.Lz4Raw, dst[done:frameEnd], src[:n])
		if err != nil {
			break
		}
		done, src = done+len(block), src[n:]
	}
	return dst[:done]
}
