"""What every node needs of ROS 2. Only nodes import this."""
