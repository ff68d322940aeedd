package rocketlet;

import apache.rocketmq.v2.MQDomain;
import apache.rocketmq.v2.MQService;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes the official client's protobuf descriptors into a folder. */
public final class Descriptors {
    public static void main(String[] args) throws Exception {
        Files.write(Path.of(args[0], "definition"), MQDomain.getDescriptor().toProto().toByteArray());
        Files.write(Path.of(args[0], "service"), MQService.getDescriptor().toProto().toByteArray());
    }
}
