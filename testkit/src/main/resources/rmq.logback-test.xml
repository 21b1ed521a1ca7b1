<?xml version="1.0" encoding="UTF-8"?>
<!-- RocketMQ's client looks for this name. Left alone, it logs to the home directory. -->
<configuration>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>${tenon.root:-.}/target/testkit-logs/rocketmq-client.log</file>
    <encoder>
      <pattern>%d %p [%t] %m%n%ex{3}</pattern>
    </encoder>
  </appender>
  <root level="WARN">
    <appender-ref ref="file"/>
  </root>
</configuration>
