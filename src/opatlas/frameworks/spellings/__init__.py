"""Each operator as the frameworks spell it, grouped by the parts of the book."""

# Each of these fills in the tables.
from opatlas.frameworks.spellings import arithmetic, cutting, ids, making, picking, shapes  # noqa: F401
from opatlas.frameworks.spellings.table import NAMES as NAMES
from opatlas.frameworks.spellings.table import SAME_AS as SAME_AS
from opatlas.frameworks.spellings.table import SPELLINGS as SPELLINGS
from opatlas.frameworks.spellings.table import TITLES as TITLES
from opatlas.frameworks.spellings.table import Spelling as Spelling
from opatlas.frameworks.spellings.table import as_function as as_function
from opatlas.frameworks.spellings.table import sources as sources
from opatlas.frameworks.spellings.table import translate as translate
