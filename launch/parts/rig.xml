<!-- What every launch file shares. It needs source, image, bag, namespace, view: the name of RViz's file,
     and listener: the node that takes the images. -->
<launch>
  <arg name="record" default="" description="A new folder in which to record the images and results as a bag."/>
  <arg name="use_sim_time" default="false" description="Follow /clock. With bag, the driver publishes it."/>
  <arg name="rviz" default="$(not-equals x$(env DISPLAY '') x)" description="Open RViz. By default, if there is a display."/>

  <!-- launch takes '' for an empty list when it compares, hence the x. -->
  <let name="has_source" value="$(not-equals x$(var source) x)"/>
  <let name="has_bag" value="$(not-equals x$(var bag) x)"/>
  <let name="has_image" value="$(not-equals x$(var image) x)"/>
  <let name="has_driver" value="$(or $(var has_source) $(var has_bag))"/>
  <let name="has_recorder" value="$(not-equals x$(var record) x)"/>
  <let name="is_real" value="$(or $(var has_driver) $(var has_image))"/>
  <let name="is_theirs" value="$(and $(var has_image) $(not $(var has_bag)))"/>
  <let name="share" value="$(find-pkg-share fishgauge)/config"/>
  <let name="prefix" value="$(if $(not-equals x$(var namespace) x) /$(var namespace) '')"/>
  <let name="images" value="$(if $(var is_theirs) $(var image) $(var prefix)/image_raw)"/>

  <!-- Without this, Fast DDS delays or loses large images. A profile of your own is left alone. -->
  <let name="profile" value="$(find-pkg-share fish_runtime)/config/large_images.xml"/>
  <let name="profile" value="$(env FASTDDS_DEFAULT_PROFILES_FILE $(env FASTRTPS_DEFAULT_PROFILES_FILE $(var profile)))"/>
  <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>
  <set_env name="FASTDDS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>

  <!-- On its way out a node finishes the images that it holds. -->
  <let name="sigterm_timeout" value="60"/>

  <!-- First, because launch leaves the others running if it cannot find this. -->
  <node pkg="rviz2" exec="rviz2" name="rviz" namespace="$(var namespace)" args="-d $(var share)/$(var view).rviz"
        if="$(var rviz)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <!-- A node that dies is started again. This ends the launch if one refuses to run, or keeps dying. -->
  <set_env name="FISHGAUGE_KEEPER" value="$(var view)/$(var namespace)"/>
  <node pkg="fish_runtime" exec="keeper" name="keeper" namespace="$(var namespace)" args="$(var listener)" output="both"
        on_exit="shutdown"/>
</launch>
