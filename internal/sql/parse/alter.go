package parse

import (
	"regexp"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var kinds = map[pg.ObjectType]ast.Kind{
	pg.ObjectType_OBJECT_SCHEMA: ast.SchemaKind,
	pg.ObjectType_OBJECT_TABLE:  ast.TableKind,
	pg.ObjectType_OBJECT_VIEW:   ast.ViewKind,
	pg.ObjectType_OBJECT_INDEX:  ast.IndexKind,
	pg.ObjectType_OBJECT_COLUMN: ast.ColumnKind,

	pg.ObjectType_OBJECT_MATVIEW: ast.RollupKind,
}

func (c *converter) kind(object pg.ObjectType) ast.Kind {
	kind, known := kinds[object]
	if !known {
		refuse(nowhere, commandName(c.sql[c.start:]))
	}
	return kind
}

func (c *converter) alter(object pg.ObjectType, relation *pg.RangeVar, ifExists bool, actions ...ast.Action) *ast.Alter {
	kind := c.kind(object)
	refuseIf(relation == nil, nowhere, "ALTER "+string(kind))
	return &ast.Alter{Kind: kind, Name: tableName(relation), IfExists: ifExists, Actions: actions}
}

func (c *converter) rename(s *pg.RenameStmt) *ast.Alter {
	switch s.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return c.alter(s.RelationType, s.Relation, s.MissingOk, &ast.RenameColumn{From: s.Subname, To: s.Newname})
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return c.alter(pg.ObjectType_OBJECT_TABLE, s.Relation, s.MissingOk, &ast.RenameConstraint{From: s.Subname, To: s.Newname})
	}
	return c.alter(s.RenameType, s.Relation, s.MissingOk, &ast.Move{Name: s.Newname})
}

func (c *converter) alterTable(s *pg.AlterTableStmt) *ast.Alter {
	alter := c.alter(s.Objtype, s.Relation, s.MissingOk)
	for _, node := range s.Cmds {
		d := definition{converter: c, table: alter.Name.Name, refused: &alter.Refused}
		d.attempt(func() { alter.Actions = append(alter.Actions, d.action(node.GetAlterTableCmd(), alter.Kind)) })
	}
	return alter
}

var wordBoundary = regexp.MustCompile("([a-z])([A-Z])")

func (d definition) action(cmd *pg.AlterTableCmd, kind ast.Kind) ast.Action {
	switch cmd.Subtype {
	case pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_AddConstraint:
		add := &ast.Add{IfNotExists: cmd.MissingOk}
		if d.elements = &add.Elements; cmd.Def.GetColumnDef() != nil {
			d.column(cmd.Def.GetColumnDef())
		} else {
			d.tableConstraint(cmd.Def.GetConstraint())
		}
		return add
	case pg.AlterTableType_AT_DropColumn:
		return &ast.DropColumn{Column: cmd.Name, IfExists: cmd.MissingOk, Cascade: cmd.Behavior == pg.DropBehavior_DROP_CASCADE}
	case pg.AlterTableType_AT_DropConstraint:
		return &ast.DropConstraint{Name: cmd.Name, IfExists: cmd.MissingOk}
	case pg.AlterTableType_AT_AlterColumnType:
		def := cmd.Def.GetColumnDef()
		return &ast.SetType{Column: cmd.Name, Type: columnType(def), Using: d.optional(def.RawDefault)}
	case pg.AlterTableType_AT_ColumnDefault:
		if cmd.Def == nil {
			return &ast.SetDefault{Column: cmd.Name}
		}
		return &ast.SetDefault{Column: cmd.Name, Default: d.columnDefault(cmd.Def, nil)}
	case pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull:
		return &ast.SetNotNull{Column: cmd.Name, NotNull: cmd.Subtype == pg.AlterTableType_AT_SetNotNull}
	case pg.AlterTableType_AT_ChangeOwner:
		return &ast.SetOwner{Owner: role(cmd.Newowner)}
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		return &ast.SetOptions{Options: each(cmd.Def.GetList().Items, option), Reset: cmd.Subtype == pg.AlterTableType_AT_ResetRelOptions}
	}
	name := wordBoundary.ReplaceAllString(strings.TrimPrefix(cmd.Subtype.String(), "AT_"), "$1 $2")
	refuse(nowhere, "ALTER "+string(kind)+" ... "+strings.ToUpper(name))
	return nil
}

func (c *converter) drop(s *pg.DropStmt) *ast.Drop {
	kind := c.kind(s.RemoveType)
	return &ast.Drop{Kind: kind, Names: each(s.Objects, objectName), IfExists: s.MissingOk, Cascade: s.Behavior == pg.DropBehavior_DROP_CASCADE}
}

func objectName(node *pg.Node) ast.Name {
	if node.GetList() == nil {
		return ast.Name{Name: word(node)}
	}
	return qualifiedName(node.GetList().Items, nowhere)
}

func (c *converter) comment(s *pg.CommentStmt) *ast.Comment {
	kind, known := kinds[s.Objtype]
	refuseIf(!known, nowhere, "COMMENT ON "+strings.TrimPrefix(s.Objtype.String(), "OBJECT_"))
	if kind != ast.ColumnKind {
		return &ast.Comment{Kind: kind, Name: objectName(s.Object), Text: s.Comment}
	}
	parts := s.Object.GetList().Items
	last := len(parts) - 1
	if last == 0 {
		fail(sqlerr.New(sqlerr.SyntaxError, "column name must be qualified"))
	}
	return &ast.Comment{Kind: kind, Name: qualifiedName(parts[:last], nowhere), Column: word(parts[last]), Text: s.Comment}
}
