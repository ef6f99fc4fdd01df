"""The `ludi` command and the play page. Modules here import the rest only inside a command."""
