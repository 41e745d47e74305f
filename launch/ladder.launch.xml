<launch>
  <arg name="source" default=""
       description="A V4L2 device, an RTSP or HTTP address, a video or a folder of images. With no source, image or bag, the simulator runs."/>
  <arg name="image" default=""
       description="The image topic of a driver that is already running. With bag, the topic to play."/>
  <arg name="bag" default="" description="A ROS 2 or ROS 1 bag to replay with its own stamps, in place of source."/>
  <arg name="namespace" default="ladder" description="One for each rig, with no leading slash."/>

  <!-- launch takes '' for an empty list when it compares, hence the x. -->
  <let name="has_source" value="$(not-equals x$(var source) x)"/>
  <let name="has_bag" value="$(not-equals x$(var bag) x)"/>
  <let name="has_image" value="$(not-equals x$(var image) x)"/>
  <let name="has_driver" value="$(or $(var has_source) $(var has_bag))"/>
  <let name="is_real" value="$(or $(var has_driver) $(var has_image))"/>
  <let name="share" value="$(find-pkg-share fishgauge)/config"/>

  <arg name="upstream" default="$(if $(var is_real) '' left)"
       description="Which way is upstream in the picture: left, right, up or down. Only the simulator can do without."/>
  <arg name="out" default="results/$(var namespace)$(if $(var is_real) '' -simulated)"
       description="The folder for the results."/>
  <arg name="config" default="$(var share)/$(if $(var is_real) ladder simulated).yaml"
       description="The parameter file."/>
  <arg name="record" default="" description="A new folder in which to record the images and results as a bag."/>
  <arg name="use_sim_time" default="false" description="Follow /clock. With bag, the driver publishes it."/>
  <arg name="rviz" default="$(not-equals x$(env DISPLAY '') x)" description="Open RViz. By default, if there is a display."/>

  <let name="prefix" value="$(if $(not-equals x$(var namespace) x) /$(var namespace) '')"/>
  <let name="images" value="$(var prefix)/image_raw"/>
  <let name="images" value="$(var image)" if="$(and $(var has_image) $(not $(var has_bag)))"/>

  <!-- Without this, Fast DDS delays or loses large images. A profile of your own is left alone. -->
  <let name="profile" value="$(find-pkg-share fish_runtime)/config/large_images.xml"/>
  <let name="profile" value="$(env FASTDDS_DEFAULT_PROFILES_FILE $(env FASTRTPS_DEFAULT_PROFILES_FILE $(var profile)))"/>
  <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>
  <set_env name="FASTDDS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>

  <!-- On its way out the counter finishes the images that it holds. -->
  <let name="sigterm_timeout" value="60"/>

  <!-- First, because launch leaves the others running if it cannot find this. -->
  <node pkg="rviz2" exec="rviz2" name="rviz" namespace="$(var namespace)" args="-d $(var share)/ladder.rviz"
        if="$(var rviz)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node pkg="fish_tracker" exec="counter" name="counter" namespace="$(var namespace)" output="both" on_exit="shutdown">
    <param from="$(var config)"/>
    <param name="upstream" value="$(var upstream)" type="str"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image_raw" to="$(var images)"/>
  </node>

  <!-- A param goes by a private file, so a password is not on the command line that launch logs. -->
  <node pkg="fish_camera" exec="driver" name="driver" namespace="$(var namespace)" output="both" on_exit="shutdown"
        if="$(var has_driver)">
    <param from="$(var config)"/>
    <param name="source" value="$(if $(var has_bag) $(var bag) $(var source))" type="str"/>
    <param name="topic" value="$(if $(var has_bag) $(var image) '')" type="str"/>
    <param name="wait_for" value="counter"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image_raw" to="$(var images)"/>
    <remap from="image_raw/compressed" to="$(var images)/compressed"/>
  </node>

  <node pkg="fish_sim" exec="simulator" name="simulator" namespace="$(var namespace)" output="both" on_exit="shutdown"
        unless="$(var is_real)">
    <param from="$(var config)"/>
    <param name="upstream" value="$(var upstream)" type="str"/>
    <param name="wait_for" value="counter"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <executable name="recorder" output="both" if="$(not-equals x$(var record) x)"
              cmd="ros2 bag record --output $(var record) --topics $(var images) $(var images)/compressed $(var prefix)/camera_info $(var prefix)/tracks $(var prefix)/passages $(var prefix)/counts /diagnostics /tf_static"/>
</launch>
