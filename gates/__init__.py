from gates.importer import Importer
from gates.moved import MOVED

Importer(MOVED).install()
