package function

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	size := each1(func(s string) int64 { return int64(len(s)) })
	binaries.register("length", "Number of bytes.", example{`length('\x00ff'::bytea)`, "2"}, takes(bytea).gives(int4, size))
	binaries.register("octet_length", "Number of bytes, with a char's padding.", example{"octet_length('é'::char(3))", "4"},
		takes(bytea).gives(int4, size), takes(bpchar).gives(int4, size))
	binaries.register("||", "Joins two byte strings.", example{`'\x01'::bytea || '\x02'`, `\x0102`}, takes(bytea, bytea).prepares(bytea, expanding(appendAll)))
	binaries.register("substr", "The bytes from a position on, or so many of them.", example{`substr('\x010203'::bytea, 2, 1)`, `\x02`}, byteRanges())
	binaries.register("substring", "`substr`, also in SQL's syntax.", example{`substring('\x010203'::bytea FROM 2)`, `\x0203`}, byteRanges())
	binaries.register("position", "Where some bytes first occur, counting from 1, or 0.", example{`position('\x03'::bytea IN '\x010203')`, "3"},
		takes(bytea, bytea).gives(int4, each2(func(s, part string) int64 { return int64(strings.Index(s, part) + 1) })))
	binaries.register("get_byte", "The byte at an offset, counting from 0.", example{`get_byte('\x01ff'::bytea, 1)`, "255"},
		takes(bytea, int4).gives(int4, try2(byteAt)))
	binaries.register("encode", "Spells bytes as `hex`, `base64` or `escape`.", example{"encode('mill', 'base64')", "bWlsbA=="},
		takes(bytea, text).prepares(text, expanding(appendEncoded)))
	binaries.register("decode", "The reverse of `encode`.", example{"decode('00ff', 'hex')", `\x00ff`},
		takes(text, text).prepares(bytea, building(appendDecoded)))
	binaries.register("convert_to", "The bytes of text in an encoding, which must be UTF8.", example{"convert_to('é', 'UTF8')", `\xc3a9`},
		takes(text, text).gives(bytea, try2(checkUTF8)))
	binaries.register("convert_from", "The reverse of `convert_to`.", example{`convert_from('\xc3a9', 'UTF8')`, "é"},
		takes(bytea, text).gives(text, try2(checkUTF8)))
	binaries.register("md5", "The MD5 hash in hexadecimal.", example{`md5('\x00'::bytea)`, "93b885adfe0da089cdf634904fd59f71"},
		takes(bytea).prepares(text, building(appendMD5)))
	binaries.register("sha256", "The SHA-256 hash.", example{"substr(sha256('abc'), 1, 4)", `\xba7816bf`}, hashing(sha256.New))
	binaries.register("sha512", "The SHA-512 hash.", example{"substr(sha512('abc'), 1, 4)", `\xddaf35a1`}, hashing(sha512.New))
}

func byteRanges() []*Func {
	cut := func(s string, start, count int64) (string, error) {
		if count < 0 {
			return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
		}
		offset := func(position int64) int64 { return min(max(position-1, 0), int64(len(s))) }
		return s[offset(start):offset(start+count)], nil
	}
	return append(takes(bytea, int4, int4).gives(bytea, try3(cut)),
		takes(bytea, int4).gives(bytea, try2(func(s string, start int64) (string, error) { return cut(s, start, math.MaxInt64/2) }))...)
}

func byteAt(s string, offset int64) (int64, error) {
	if offset < 0 || offset >= int64(len(s)) {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", offset, len(s)-1)
	}
	return int64(s[offset]), nil
}

func hashing(newHash func() hash.Hash) []*Func {
	return takes(bytea).prepares(bytea, func(site Site) Kernel {
		h := newHash()
		return building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			h.Reset()
			dst = append(dst, args[0].Strings[row]...)
			_, _ = h.Write(dst) // it never fails
			return h.Sum(dst[:0]), nil
		})(site)
	})
}

func checkUTF8(s, encoding string) (string, error) {
	if !strings.EqualFold(encoding, "UTF8") && !strings.EqualFold(encoding, "UTF-8") {
		return "", sqlerr.Unsupported(`the encoding "%s"`, encoding)
	}
	return s, format.CheckText(s)
}

func unknownByteEncoding(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name)
}

func appendEncoded(p *pacer, dst []byte, args []*vector.Vector, row int) (_ []byte, err error) {
	const bytesPerLine = 57 // of base64
	switch data, name := []byte(args[0].Strings[row]), args[1].Strings[row]; strings.ToLower(name) {
	case "hex":
		if dst, err = p.reserve(dst, hex.EncodedLen(len(data))); err != nil {
			return nil, err
		}
		return hex.AppendEncode(dst, data), nil
	case "base64":
		if dst, err = p.reserve(dst, base64.StdEncoding.EncodedLen(len(data))+len(data)/bytesPerLine); err != nil {
			return nil, err
		}
		for line := range slices.Chunk(data, bytesPerLine) {
			if dst = base64.StdEncoding.AppendEncode(dst, line); len(line) == bytesPerLine {
				dst = append(dst, '\n')
			}
		}
	case "escape":
		size := len(data)
		for _, c := range data {
			size += int(3*bit(c == 0 || c >= 0x80) + bit(c == '\\'))
		}
		if dst, err = p.reserve(dst, size); err != nil {
			return nil, err
		}
		for _, c := range data {
			switch {
			case c == 0 || c >= 0x80:
				dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			case c == '\\':
				dst = append(dst, c, c)
			default:
				dst = append(dst, c)
			}
		}
	default:
		return nil, unknownByteEncoding(name)
	}
	return dst, nil
}

var withoutBlanks = strings.NewReplacer(" ", "", "\t", "")

func appendDecoded(dst []byte, args []*vector.Vector, row int) (_ []byte, err error) {
	switch s, name := args[0].Strings[row], args[1].Strings[row]; strings.ToLower(name) {
	case "hex":
		return format.DecodeHex(dst, s)
	case "escape":
		return format.DecodeEscapes(dst, s)
	case "base64":
		if dst, err = base64.StdEncoding.AppendDecode(dst, []byte(withoutBlanks.Replace(s))); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence")
		}
		return dst, nil
	default:
		return nil, unknownByteEncoding(name)
	}
}

// convertBytes casts between an integer and its bytes, the most significant first.
func convertBytes(from, to types.Kind, site Site) Kernel {
	if to == bytea {
		return building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			for i := from.Type().Size() - 1; i >= 0; i-- {
				dst = append(dst, byte(args[0].Ints[row]>>(8*i)))
			}
			return dst, nil
		})(site)
	}
	size := int(to.Type().Size())
	return try1(func(s string) (x int64, _ error) {
		if len(s) > size {
			return 0, outOfRange(to)
		}
		for i := range len(s) {
			x = x<<8 | int64(s[i])
		}
		return x << (64 - 8*size) >> (64 - 8*size), nil
	})
}
