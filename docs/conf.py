"""Builds the manual: `uv run --group docs sphinx-build docs site`."""

import partita

project = html_title = "partita"
release = partita.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = exclude_patterns = ["_templates"]

myst_heading_anchors = 3
default_role = "literal"
# Quoted values in docstrings are code, so their quotes must stay straight.
smartquotes_action = "D"

# Some file systems could not tell this page from that of `sweep`.
autosummary_filename_map = {"partita.Sweep": "partita.Sweep-class"}
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # Fits 100 columns.
html_show_copyright = html_copy_source = False


def _is_internal(app, what, name, member, skip, options):
    """A result's public methods have examples. Its others serve partita's own modules."""
    home = str(getattr(member, "__module__", ""))
    if skip or not callable(member) or not home.startswith("partita"):
        return True
    is_scikit_learn = home.startswith(("partita.estimators", "partita.metrics"))
    return not (is_scikit_learn or ">>>" in (member.__doc__ or ""))


def setup(app):
    app.connect("autodoc-skip-member", _is_internal)
