<?xml version="1.0" encoding="UTF-8"?>
<!-- Nothing is built from this file: it names Apache's gRPC proxy, which only some tests start. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.rocketlet</groupId>
  <artifactId>apache-proxy</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-proxy</artifactId>
      <version>5.5.1</version>
    </dependency>
  </dependencies>
</project>
