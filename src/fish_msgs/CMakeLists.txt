cmake_minimum_required(VERSION 3.16)
project(fish_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Counts.msg
  msg/Coverage.msg
  msg/FishInView.msg
  msg/LiveFish.msg
  msg/Passage.msg
  msg/PenSummary.msg
  msg/SizedFish.msg
  msg/SizerState.msg
  msg/Track.msg
  msg/Tracks.msg
  srv/SetCalibration.srv
  srv/StartSampling.srv
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
