"""Make the site's search lead with the glossary's definition of a term."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.domains import ObjType
from sphinx.domains.std import StandardDomain


def rank_definitions_first() -> None:
    StandardDomain.object_types["definition"] = ObjType("definition", searchprio=0)


def index_definitions(app: Sphinx, doctree: nodes.document) -> None:
    """Each heading within the section "Glossary" names a definition."""
    domain = app.env.get_domain("std")
    assert isinstance(domain, StandardDomain)
    for section in doctree.findall(nodes.section):
        if "glossary" in section.parent["ids"]:
            domain.note_object("definition", section[0].astext(), section["ids"][0], section)
