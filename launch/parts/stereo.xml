<!-- The cameras of a pen's rig. It needs namespace, view, cameras (1 or 2), and listener: the node that takes them.
     After it, left and right are the image topics. -->
<launch>
  <arg name="source" default=""
       description="The left camera, or one picture that holds both: a V4L2 device, an RTSP or HTTP address, a video or a folder of images. With no source, image or bag, the simulator runs."/>
  <arg name="right_source" default="" description="The right camera, in the same way."/>
  <arg name="image" default=""
       description="The left image topic of a driver that is already running. With bag, the topic to play, if its name does not tell."/>
  <arg name="right_image" default="" description="The right one."/>
  <arg name="bag" default="" description="A ROS 2 or ROS 1 bag to replay with its own stamps, in place of source."/>
  <include file="$(find-pkg-share fishgauge)/parts/rig.xml"/>

  <let name="is_pair" value="$(not-equals x$(var cameras) x1)"/>
  <let name="has_lone_source" value="$(and $(var has_source) $(not $(not-equals x$(var right_source) x)))"/>
  <arg name="split" default="$(if $(and $(var is_pair) $(var has_lone_source)) side_by_side none)"
       description="How one picture holds both views: side_by_side or top_bottom. A lone source is side_by_side by default."/>
  <let name="has_two_topics" value="$(and $(var is_pair) $(not $(not-equals x$(var split) xnone)))"/>
  <let name="right_bag" value="$(if $(var has_two_topics) $(var bag) '')"/>

  <let name="left" value="$(var images)"/>
  <let name="left" value="$(var prefix)/left/image_raw" if="$(and $(var is_pair) $(not $(var is_theirs)))"/>
  <let name="right" value="$(var prefix)/right/image_raw"/>
  <let name="right" value="$(var right_image)" if="$(and $(var is_theirs) $(not-equals x$(var right_image) x))"/>

  <arg name="config" default="$(var share)/$(var view)$(if $(var is_real) '' -simulated).yaml"
       description="The parameter file."/>

  <!-- A param goes by a private file, so a password is not on the command line that launch logs. -->
  <node pkg="fish_camera" exec="driver" name="driver" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0" if="$(var has_driver)">
    <param from="$(var config)"/>
    <param name="source" value="$(if $(var has_bag) $(var bag) $(var source))" type="str"/>
    <param name="right_source" value="$(if $(var has_bag) $(var right_bag) $(var right_source))" type="str"/>
    <param name="topic" value="$(if $(var has_bag) $(var image) '')" type="str"/>
    <param name="right_topic" value="$(if $(var has_bag) $(var right_image) '')" type="str"/>
    <param name="split" value="$(var split)" type="str"/>
    <param name="wait_for" value="$(var listener)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <executable name="recorder" output="both" if="$(var has_recorder)"
              cmd="ros2 bag record --output $(var record) --topics $(var left) $(var left)/compressed $(var right) $(var right)/compressed $(var prefix)/camera_info $(var prefix)/left/camera_info $(var prefix)/right/camera_info $(var prefix)/rig_file $(var prefix)/depth $(var prefix)/fish $(var prefix)/state $(var prefix)/summary /diagnostics /tf_static"/>
</launch>
