package kind

// Fact is a setting that is worth showing. Its key in JSON is the kind's name, "_" and its Name.
type Fact struct {
	Name  string
	Value Scalar
}

// Scalar is a Text, a Number or a Flag.
type Scalar interface{ scalar() }

// The values of a Fact.
type (
	Text   string
	Number int
	Flag   bool
)

func (Text) scalar()   {}
func (Number) scalar() {}
func (Flag) scalar()   {}
