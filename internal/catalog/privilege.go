package catalog

import (
	"slices"
	"strings"
)

// Privileges are a set of things that may be done to a relation or a schema. The bits are stored.
type Privileges uint16

// The privileges, in PostgreSQL's order. References and Trigger allow nothing that Millrace has.
const (
	Insert     Privileges = 1 << 0
	Select     Privileges = 1 << 1
	Update     Privileges = 1 << 2
	Delete     Privileges = 1 << 3
	Truncate   Privileges = 1 << 4
	References Privileges = 1 << 5
	Trigger    Privileges = 1 << 6
	Maintain   Privileges = 1 << 7
	Usage      Privileges = 1 << 8
	Create     Privileges = 1 << 9

	TablePrivileges  = Usage - 1
	SchemaPrivileges = Usage | Create
)

const privilegeLetters = "arwdDxtmUC"

var privilegeNames = strings.Fields("INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER MAINTAIN USAGE CREATE")

// PrivilegeNamed finds one by its name in any case.
func PrivilegeNamed(name string) (_ Privileges, found bool) {
	if i := slices.Index(privilegeNames, strings.ToUpper(name)); i >= 0 {
		return 1 << i, true
	}
	return 0, false
}

// Names returns them as GRANT spells them.
func (p Privileges) Names() (names []string) {
	for i, name := range privilegeNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Letters returns them as PostgreSQL's aclitem spells them.
func (p Privileges) Letters() (letters string) {
	for i := range privilegeLetters {
		if p&(1<<i) != 0 {
			letters += privilegeLetters[i : i+1]
		}
	}
	return letters
}

// An ACL says who may use a relation or a schema. The zero ACL leaves it to the Administrator.
type ACL struct {
	Owner  UserID  `json:"owner,omitempty"`  // who has every privilege
	Grants []Grant `json:"grants,omitempty"` // to others, in order of id
}

// A Grant is all that one user, or the Public, has been given.
type Grant struct {
	To         UserID     `json:"to"`
	Privileges Privileges `json:"privileges"`
}

func (g Grant) key() UserID { return g.To }

// GrantedTo returns what has been given to the user itself.
func (a ACL) GrantedTo(user UserID) Privileges {
	if i, found := search(a.Grants, user, Grant.key); found {
		return a.Grants[i].Privileges
	}
	return 0
}

// With returns a copy in which a user has been given just these privileges.
func (a ACL) With(user UserID, p Privileges) ACL {
	var dropped []UserID
	if p == 0 || user == a.Owner {
		dropped = []UserID{user}
	}
	if a.Grants = edited(a.Grants, []Grant{{user, p}}, dropped, Grant.key); len(a.Grants) == 0 {
		a.Grants = nil
	}
	return a
}

// OwnedBy returns a copy that has another owner.
func (a ACL) OwnedBy(user UserID) ACL {
	a.Owner = user
	return a.With(user, 0)
}

// Names reports whether a user is the owner or has a grant.
func (a ACL) Names(user UserID) bool { return a.Owner == user || a.GrantedTo(user) != 0 }

func (a ACL) key() UserID { return a.Owner }

// Default returns the ACL of a relation that a user creates in the schema.
func (s Schema) Default(creator UserID) ACL {
	if i, found := search(s.Defaults, creator, ACL.key); found {
		return s.Defaults[i]
	}
	return ACL{Owner: creator}
}

// WithDefault returns a copy in which that is the Default for the ACL's owner.
func (s Schema) WithDefault(a ACL) Schema {
	s.Defaults = slices.DeleteFunc(edited(s.Defaults, []ACL{a}, nil, ACL.key), func(a ACL) bool { return a.Grants == nil })
	return s
}

// An Object is a schema, a table or a view, as far as access goes.
type Object struct {
	Kind     string // as messages spell it
	Schema   string
	Name     string
	Relation TableID // 0 for a schema
	ACL      ACL
}

func (o Object) String() string { return o.Kind + " " + o.Name }

// All returns the privileges that there are on it.
func (o Object) All() Privileges {
	if o.Relation == 0 {
		return SchemaPrivileges
	}
	return TablePrivileges
}

// Object describes the schema.
func (s Schema) Object() Object { return Object{"schema", s.Name, s.Name, 0, s.ACL} }

// Object describes the table.
func (t *Table) Object() Object { return Object{"table", t.Schema, t.Name, t.ID, t.ACL} }

// Object describes the view.
func (v *View) Object() Object {
	if v.Rollup != nil {
		return Object{"materialized view", v.Schema, v.Name, v.ID, v.ACL}
	}
	return Object{"view", v.Schema, v.Name, v.ID, v.ACL}
}

// Objects yields the schemas, the named tables and the views.
func (c *Catalog) Objects(yield func(Object) bool) {
	for _, s := range c.Schemas {
		if !yield(s.Object()) {
			return
		}
	}
	for _, t := range c.Tables {
		if !t.IsHidden() && !yield(t.Object()) {
			return
		}
	}
	for _, v := range c.Views {
		if !yield(v.Object()) {
			return
		}
	}
}

// object returns the table or the view with the given id.
func (c *Catalog) object(id TableID) (_ Object, found bool) {
	if t := c.Table(id); t != nil {
		return t.Object(), true
	}
	if v := c.View(id); v != nil {
		return v.Object(), true
	}
	return Object{}, false
}

// OnRelation returns a user's privileges on a table or a view. Only superusers have any on one that has been dropped.
func (c *Catalog) OnRelation(user UserID, id TableID) Privileges {
	switch o, found := c.object(id); {
	case c.IsSuperuser(user):
		return TablePrivileges
	case id.IsVirtual():
		return Select
	case found:
		return c.held(user, o)
	}
	return 0
}

// OnSchema returns a user's privileges on a schema.
func (c *Catalog) OnSchema(user UserID, name string) Privileges {
	switch s := c.Schema(name); {
	case c.IsSuperuser(user) || s != nil && s.Temporary: // which no other session can name
		return SchemaPrivileges
	case name == SystemSchema:
		return Usage
	case s != nil:
		return c.held(user, s.Object())
	}
	return 0
}

func (c *Catalog) held(user UserID, o Object) Privileges {
	p := o.ACL.GrantedTo(Public)
	for _, group := range c.Groups(user) {
		if p |= o.ACL.GrantedTo(group); group == o.ACL.Owner {
			return o.All()
		}
	}
	return p
}
