package recipe

// Situation is a key of env-when: something about a job that is not known until it starts.
type Situation string

// The situations.
const (
	SeveralHosts Situation = "several-hosts"
	Slingshot    Situation = "slingshot"
	EFAGDA       Situation = "efa-gda"
)

// Situations lists them in the order in which their variables apply.
func Situations() []Situation { return []Situation{SeveralHosts, Slingshot, EFAGDA} }

func validSituation(name Text) error {
	var valid []string
	for _, situation := range Situations() {
		valid = append(valid, string(situation))
	}
	return oneOf("situation", name, valid...)
}
