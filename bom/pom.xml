<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, so that importing it sets no version but Tenon's own. -->
  <groupId>dev.tenon</groupId>
  <artifactId>tenon-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <description>The versions of Tenon's artifacts.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-proto</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-tm-client</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-jdbc-common</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-rm-datasource</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-rm-mq</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-rm-tcc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.tenon</groupId>
        <artifactId>tenon-coordinator-server</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
