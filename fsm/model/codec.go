package model

import (
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Encoding writes the CBOR that is stored and sent.
var Encoding = sync.OnceValue(func() cbor.EncMode {
	return must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode())
})

// Decoding reads that CBOR. An unknown field is an error, so that data from a newer version is never half understood.
// Strings need not be UTF-8, because arguments and environments need not be.
var Decoding = sync.OnceValue(func() cbor.DecMode {
	return must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		UTF8:              cbor.UTF8DecodeInvalid,
		MaxArrayElements:  math.MaxInt32,
	}.DecMode())
})

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}
