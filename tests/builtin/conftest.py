import sys
from pathlib import Path

# The tests of this folder share `families`, which the portability test also runs as a program.
sys.path.append(str(Path(__file__).parent))
