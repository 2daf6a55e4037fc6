"""What `import tensorflow` finds in the children of a process that runs on evenflow. It replaces itself."""

import evenflow

evenflow.install()
