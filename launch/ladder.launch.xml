<launch>
  <arg name="source" default=""
       description="A V4L2 device, an RTSP or HTTP address, a video or a folder of images. With no source, image or bag, the simulator runs."/>
  <arg name="image" default=""
       description="The image topic of a driver that is already running. With bag, the topic to play."/>
  <arg name="bag" default="" description="A ROS 2 or ROS 1 bag to replay with its own stamps, in place of source."/>
  <arg name="namespace" default="ladder" description="One for each rig, with no leading slash."/>
  <let name="view" value="ladder"/>
  <let name="listener" value="counter"/>
  <include file="$(find-pkg-share fishgauge)/parts/rig.xml"/>

  <arg name="upstream" default="$(if $(var is_real) '' left)"
       description="Which way is upstream in the picture: left, right, up or down. Only the simulator can do without."/>
  <arg name="out" default="results/$(var namespace)$(if $(var is_real) '' -simulated)"
       description="The folder for the results."/>
  <arg name="config" default="$(var share)/$(if $(var is_real) ladder simulated).yaml"
       description="The parameter file."/>

  <node pkg="fish_tracker" exec="counter" name="counter" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0">
    <param from="$(var config)"/>
    <param name="upstream" value="$(var upstream)" type="str"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image_raw" to="$(var images)"/>
  </node>

  <!-- A param goes by a private file, so a password is not on the command line that launch logs. -->
  <node pkg="fish_camera" exec="driver" name="driver" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0" if="$(var has_driver)">
    <param from="$(var config)"/>
    <param name="source" value="$(if $(var has_bag) $(var bag) $(var source))" type="str"/>
    <param name="topic" value="$(if $(var has_bag) $(var image) '')" type="str"/>
    <param name="wait_for" value="counter"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image_raw" to="$(var images)"/>
    <remap from="image_raw/compressed" to="$(var images)/compressed"/>
  </node>

  <node pkg="fish_sim" exec="simulator" name="simulator" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0" unless="$(var is_real)">
    <param from="$(var config)"/>
    <param name="upstream" value="$(var upstream)" type="str"/>
    <param name="wait_for" value="counter"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <executable name="recorder" output="both" if="$(var has_recorder)"
              cmd="ros2 bag record --output $(var record) --topics $(var images) $(var images)/compressed $(var prefix)/camera_info $(var prefix)/tracks $(var prefix)/passages $(var prefix)/counts /diagnostics /tf_static"/>
</launch>
