package function

// The names under which Resolve finds what SQL writes with a syntax of its own.
const (
	// ArrayConstructor is ARRAY[x, ...], with at least one element. The empty array is a constant: the empty string.
	ArrayConstructor = "ARRAY"
	// Subscript is array[integer].
	Subscript = "array element"
	// Slice is array[integer:integer]. An omitted bound is 1, or the greatest integer.
	Slice = "array slice"
	// SetElement is the array after UPDATE SET array[integer] = element, with its arguments in that order.
	SetElement = "array with element"
)

const (
	anySuffix = " ANY"
	allSuffix = " ALL"
)

// Quantified returns the name of x operator ANY (array), or ALL, whose arguments are x and the array. The operator
// is one of = <> < <= > >=, or any in the registry that gives a boolean, such as ~~.
func Quantified(operator string, all bool) string {
	if all {
		return operator + allSuffix
	}
	return operator + anySuffix
}
