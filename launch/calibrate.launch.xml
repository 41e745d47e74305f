<launch>
  <arg name="namespace" default="cage" description="The rig's, with no leading slash. Its driver keeps the calibration under this name."/>
  <arg name="cameras" default="2" description="1 to calibrate one camera alone."/>
  <let name="view" value="calibrate"/>
  <let name="listener" value="calibrator"/>
  <include file="$(find-pkg-share fishgauge)/parts/stereo.xml"/>

  <arg name="board" default="$(if $(var is_real) '' chessboard:9x6:60mm)"
       description="The board, such as chessboard:9x6:60mm, which counts inner corners. Only the simulator can do without."/>
  <arg name="out" default="rig$(if $(var is_real) '' -simulated).yaml" description="The rig file to save."/>

  <node pkg="fishgauge" exec="calibrator" name="calibrator" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0">
    <param from="$(var config)"/>
    <param name="board" value="$(var board)" type="str"/>
    <param name="cameras" value="$(var cameras)"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image_raw" to="$(var left)"/>
    <remap from="left/image_raw" to="$(var left)"/>
    <remap from="right/image_raw" to="$(var right)"/>
  </node>

  <node pkg="fish_sim" exec="simulator" name="simulator" namespace="$(var namespace)" output="both"
        respawn="true" respawn_delay="2.0" unless="$(var is_real)">
    <param from="$(var config)"/>
    <param name="scene" value="board"/>
    <param name="board" value="$(var board)" type="str"/>
    <param name="cameras" value="$(var cameras)"/>
    <param name="wait_for" value="calibrator"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
