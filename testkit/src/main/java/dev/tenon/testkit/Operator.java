package dev.tenon.testkit;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import dev.tenon.server.internal.Node;
import dev.tenon.server.internal.raft.LocalCaller;

/** Does to a coordinator in this JVM what an operator would. */
public final class Operator {
    private final Node node;

    public Operator(TenonServer server) {
        node = Node.of(server);
    }

    /** Frees a resource's name for another identity. */
    public void retire(String resource) {
        Wire.Request.Builder request =
                Wire.Request.newBuilder().setRetire(Wire.Retire.newBuilder().setResource(resource));
        Wire.Response response = LocalCaller.submit(
                        node.consensus(),
                        Log.Command.newBuilder().setRequest(request).build())
                .join();
        if (response.hasFailure()) {
            throw new IllegalStateException(response.getFailure().getMessage());
        }
    }
}
