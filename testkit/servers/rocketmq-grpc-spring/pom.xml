<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.tenon</groupId>
  <artifactId>tenon-testkit-rocketmq-grpc-spring</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <description>The class path of RocketMQ's Spring library for its gRPC client, with the client that it brings.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-v5-client-spring-boot</artifactId>
      <version>2.3.1</version>
    </dependency>
  </dependencies>
</project>
