<launch>
  <arg name="namespace" default="cage" description="One for each rig, with no leading slash."/>
  <let name="view" value="cage"/>
  <let name="cameras" value="2"/>
  <let name="listener" value="sizer"/>
  <include file="$(find-pkg-share fishgauge)/parts/stereo.xml"/>

  <arg name="calibration" default="" description="The rig file, or another tool's calibration. By default, what the driver serves."/>
  <arg name="depth" default="depth" description="A topic of the rig's depth in metres, as std_msgs/Float64."/>
  <arg name="out" default="results/$(var namespace)$(if $(var is_real) '' -simulated)"
       description="The folder for the results."/>

  <node pkg="fish_pdm" exec="sizer" name="sizer" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0">
    <param from="$(var config)"/>
    <param name="calibration" value="$(var calibration)" type="str"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="left/image_raw" to="$(var left)"/>
    <remap from="right/image_raw" to="$(var right)"/>
    <remap from="depth" to="$(var depth)"/>
  </node>

  <node pkg="fish_report" exec="reporter" name="reporter" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0">
    <param from="$(var config)"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node pkg="fish_sim" exec="simulator" name="simulator" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0" unless="$(var is_real)">
    <param from="$(var config)"/>
    <param name="scene" value="pen"/>
    <param name="wait_for" value="sizer"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
