package dev.tenon.system.faults;

import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.ClusterView;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One coordinator's place on the network, whether or not it runs or is a member. */
record CoordinatorSlot(String name, int port) {
    /** @param view as it was both before and after the responses, in its term and cluster id */
    record Served(ClusterView view, List<Wire.Response> responses) {}

    String address() {
        return name + ":" + port;
    }

    AdminApi admin() {
        return new AdminApi(port);
    }

    /**
     * Has this node answer the requests, and proves that it did so as the leader of one term. A node that only believes
     * that it leads proves nothing, but a query goes through the log, and so needs a majority.
     *
     * @throws IOException if it does not lead, or its term ends meanwhile
     */
    Served serve(List<Wire.Request.Builder> requests) throws IOException {
        ClusterView before = admin().cluster();
        if (!before.leading()) {
            throw new IOException(name + " does not lead");
        }
        List<Wire.Response> responses;
        try (WireClient client = new WireClient(port)) {
            List<Wire.Request.Builder> all = new ArrayList<>(requests);
            all.add(Wire.Request.newBuilder()
                    .setXid(client.newXid(Duration.ofSeconds(1)).toByteString())
                    .setQuery(Wire.Query.getDefaultInstance()));
            responses = client.call(all);
        }
        ClusterView after = admin().cluster();
        if (responses.get(requests.size()).hasFailure()
                || after.term() != before.term()
                || before.clusterId() == null
                || !before.clusterId().equals(after.clusterId())) {
            throw new IOException(name + " has not led throughout");
        }
        return new Served(before, responses.subList(0, requests.size()));
    }

    /** Coordinator time, which is no earlier than that of any answer given so far. */
    long now() throws IOException {
        try (WireClient client = new WireClient(port)) {
            return client.newXid(Duration.ZERO).deadline();
        }
    }
}
