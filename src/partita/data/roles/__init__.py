"""What each column of a frame is, and which columns are clustered."""

from partita.data.roles.assign import ColumnRole, Roles, assign_roles

__all__ = ["ColumnRole", "Roles", "assign_roles"]
