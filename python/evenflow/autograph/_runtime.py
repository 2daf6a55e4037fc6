"""What converted code calls, as `ag__`."""

# Importing here is exporting.
# ruff: noqa: F401

from evenflow.autograph._branches import and_, assert_, either, if_, none_of, not_, or_
from evenflow.autograph._conversion import callee
from evenflow.autograph._loops import for_, while_
from evenflow.autograph._places import Attribute, Global, Item, Local
