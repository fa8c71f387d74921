"""With this folder on PYTHONPATH, the checkout's package is found and started as the wheel's is."""

import os
import site

site.addsitedir(os.path.normpath(os.path.join(__file__, "../../../../../python")))
