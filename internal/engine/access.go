package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/auth"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Doors only say who the user is. The binder tells what a statement needs, and authorize judges that each time it
// runs. Catalog.AllowEdit judges each change of the catalog. Both go by the present catalog, whichever one the statement reads.

var errRoleDropped = sqlerr.New(sqlerr.InvalidAuthorization, "the session's role has been dropped")

// Logins tells doors who their clients are.
func (db *DB) Logins() *auth.Logins { return db.logins }

// SetPassword gives the administrator a password. If it has that one already, its tokens stay valid.
func (db *DB) SetPassword(ctx context.Context, password string) error {
	return db.use(func() error {
		return db.editing(ctx, func(current *catalog.Catalog) error {
			admin := *current.User(catalog.Administrator)
			if auth.HasPassword(&admin, password) {
				return nil
			}
			if err := auth.SetPassword(&admin, password); err != nil {
				return err
			}
			return db.edit(ctx, catalog.Edit{Base: current.Version, Users: []*catalog.User{&admin}}, nil)
		})
	})
}

// identify checks the session's token, and brings its user up to date.
func (s *Session) identify() error {
	if s.presence.terminated.Load() {
		return errTerminated
	}
	if s.client.Token != "" { // a watch or a feed may still be open when it expires or is voided
		if _, err := s.db.logins.Bearer(s.client.Token); err != nil {
			return err
		}
	}
	return s.refreshUser()
}

func (s *Session) refreshUser() error {
	if s.user.ID == catalog.Administrator { // whose name and powers never change
		return nil
	}
	user := s.db.catalog().User(s.user.ID)
	if user == nil {
		return errRoleDropped
	}
	s.user = user
	return nil
}

// authorize refuses the first need that the user's privileges do not meet.
func (x *execution) authorize(needs ...catalog.Need) error {
	if x.user.Superuser {
		return nil
	}
	present := x.db.catalog()
	if present.User(x.user.ID) == nil {
		return errRoleDropped
	}
	for _, need := range needs {
		if err := present.Allow(x.user.ID, need); err != nil {
			return err
		}
	}
	return nil
}

// authorizeOn is for the calls that reach a table without a statement.
func (x *execution) authorizeOn(table *catalog.Table, p catalog.Privileges) error {
	return x.authorize(catalog.Need{Object: table.Object(), Privileges: p})
}

// noting is a bind.Context's Require for a plan that is kept.
func noting(needs *[]catalog.Need) func(catalog.Need) error {
	return func(need catalog.Need) error {
		*needs = append(*needs, need)
		return nil
	}
}

// onlySuperuser refuses others an action, which completes "permission denied to".
func (x *execution) onlySuperuser(action string) error {
	if x.user.Superuser {
		return nil
	}
	return catalog.OnlySuperusers(action)
}

func (x *execution) authorizeFiles() error {
	if x.user.Superuser {
		return nil
	}
	return catalog.OnlySuperusers("use the server's files").WithHint("Keep the file on the client: use millrace load --url, or psql's \\copy.")
}

// authorizeDefinition refuses at once what only a superuser may define, since a subscription would reach its broker first.
func (x *execution) authorizeDefinition(statement ast.Definition) error {
	switch s := statement.(type) {
	case *ast.Drop:
		if s.Kind != ast.SubscriptionKind && s.Kind != ast.RoleKind {
			return nil
		}
	case *ast.CreateSubscription, *ast.AlterSubscription, *ast.CreateRole, *ast.GrantRole, *ast.ReassignOwned, *ast.DropOwned:
	default:
		return nil
	}
	return x.onlySuperuser(strings.ToLower(statement.Tag()))
}

// authorizeEdit also makes the user the owner of what the edit creates.
func (x *execution) authorizeEdit(current *catalog.Catalog, e catalog.Edit) error {
	if current.User(x.user.ID) == nil {
		return errRoleDropped
	}
	changesPassword := func(u *catalog.User) bool {
		return u.TokenKey != cmp.Or(current.User(u.ID), new(catalog.User)).TokenKey
	}
	if x.session.client.Token != "" && slices.ContainsFunc(e.Users, changesPassword) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "a bearer token cannot change a password").
			WithDetail("Whoever held the token could then log in for good.").WithHint("Log in with the role's own password.")
	}
	first := func(name string) catalog.ACL {
		if schema := current.Schema(name); schema != nil {
			return schema.Default(x.user.ID)
		}
		return catalog.ACL{Owner: x.user.ID}
	}
	for _, t := range e.Tables {
		if current.Table(t.ID) == nil {
			t.ACL = first(t.Schema)
		}
	}
	for _, v := range e.Views {
		if current.View(v.ID) == nil {
			v.ACL = first(v.Schema)
		}
	}
	return current.AllowEdit(x.user.ID, e)
}

// user returns the statement's. Its workers may still be running when the session takes up another.
func (s *tableSource) user() *catalog.User {
	if s.x == nil {
		return s.session.user
	}
	return s.x.user
}

// shows reports whether the system tables list a relation for the session.
func (s *tableSource) shows(id catalog.TableID) bool {
	return s.user().Superuser || s.session.db.catalog().OnRelation(s.user().ID, id) != 0
}

// ownRequestID keeps one user's request ids apart from another's, who could otherwise use them up or read their answers.
func (x *execution) ownRequestID(id string) string {
	if id == "" || len(id) > MaxRequestID || x.user.ID == catalog.Administrator { // one that is too long is refused later
		return id
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", x.user.ID, id))
	return string(sum[:])
}

// withUser returns settings that say who the user is.
func (s *settings) withUser(u *catalog.User) *settings {
	if !u.Superuser {
		s = s.with(setting.IsSuperuser, "off")
	}
	return s.with(setting.SessionUser, u.Name)
}

// checkMaySet keeps other roles than superusers from hiding their slow statements, and from flooding the log.
func (db *DB) checkMaySet(u *catalog.User, name, value string) error {
	if name == setting.SlowQuery && !u.Superuser && value != db.settings.values[name] {
		return catalog.OnlySuperusers(fmt.Sprintf("set parameter %q", name))
	}
	return nil
}

// checkSameUser refuses a setting by which the session would become someone else.
func checkSameUser(u *catalog.User, name, value string) error {
	if name == setting.SessionUser && value != u.Name {
		return sqlerr.Unsupported("changing the session's user").WithHint("Connect as that role.")
	}
	return nil
}
