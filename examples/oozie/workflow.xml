<?xml version="1.0" encoding="UTF-8"?>
<!-- Trains a net on YARN, and then extracts features with it. docs/caffe-on-spark.md says how to submit it. -->
<workflow-app name="convoy" xmlns="uri:oozie:workflow:1.0">
  <parameters>
    <property><name>input</name></property>
    <property><name>model</name></property>
    <property><name>features</name></property>
    <property><name>output</name></property>
    <property><name>executors</name><value>8</value></property>
  </parameters>

  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="train"/>

  <action name="train">
    <spark xmlns="uri:oozie:spark-action:1.0">
      <master>yarn</master>
      <mode>cluster</mode>
      <name>convoy-train</name>
      <jar>${wf:appPath()}/convoy_on_spark.py</jar>
      <spark-opts>--num-executors ${executors} --conf spark.pyspark.python=./convoy/bin/python --archives ${wf:appPath()}/convoy.tar.gz#convoy --files ${wf:appPath()}/solver.prototxt,${wf:appPath()}/net.prototxt</spark-opts>
      <arg>-conf</arg><arg>solver.prototxt</arg>
      <arg>-train</arg>
      <arg>-input</arg><arg>${input}</arg>
      <arg>-model</arg><arg>${model}</arg>
    </spark>
    <ok to="extract"/>
    <error to="fail"/>
  </action>

  <action name="extract">
    <spark xmlns="uri:oozie:spark-action:1.0">
      <master>yarn</master>
      <mode>cluster</mode>
      <name>convoy-features</name>
      <jar>${wf:appPath()}/convoy_on_spark.py</jar>
      <spark-opts>--num-executors ${executors} --conf spark.pyspark.python=./convoy/bin/python --archives ${wf:appPath()}/convoy.tar.gz#convoy --files ${wf:appPath()}/solver.prototxt,${wf:appPath()}/net.prototxt</spark-opts>
      <arg>-conf</arg><arg>solver.prototxt</arg>
      <arg>-features</arg><arg>${features}</arg>
      <arg>-model</arg><arg>${model}</arg>
      <arg>-output</arg><arg>${output}</arg>
      <arg>-outputFormat</arg><arg>parquet</arg>
    </spark>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
