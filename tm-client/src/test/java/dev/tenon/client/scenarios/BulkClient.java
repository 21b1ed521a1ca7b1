package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ThreadLocalRandom;

/** Keeps any number of transactions open on one connection, where the real client would need a thread for each. */
final class BulkClient implements AutoCloseable {
    static final Wire.Resource RESOURCE =
            Wire.Resource.newBuilder().setName("bulk").setIdentity("bulk").build();

    private static final int WINDOW = 200;

    private final RawClient raw;
    private final Wire.Welcome welcome;
    private final Queue<Wire.Lease> leases = new ArrayDeque<>();

    BulkClient(String address) throws IOException {
        raw = new RawClient(address);
        raw.socket.setTcpNoDelay(true);
        Wire.ServerFrame answer = raw.greet();
        assertThat(answer.hasWelcome()).as(answer.toString()).isTrue();
        welcome = answer.getWelcome();
    }

    /** Each begins a transaction that lasts as long as any test. */
    Wire.Request.Builder begin() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        RawXid xid = new RawXid(welcome.getNow() + 1_800_000, welcome.getClusterId(), random.nextLong(), 0);
        return Wire.Request.newBuilder()
                .setXid(xid.toByteString())
                .setLabel(Wire.Label.newBuilder().setName("place-order").setBusinessKey(xid.toString()));
    }

    /** A local commit that locks so many rows of its own. */
    Wire.Request.Builder write(int keys, int keyLength) {
        Wire.LockSet.Builder rows = Wire.LockSet.newBuilder().setTable("item").setMode(Wire.LockMode.EXCLUSIVE);
        for (int i = 0; i < keys; i++) {
            rows.addKeys("%016x".formatted(ThreadLocalRandom.current().nextLong()) + "k".repeat(keyLength - 16));
        }
        Wire.Claim.Builder claim =
                Wire.Claim.newBuilder().setId(1).setResource(RESOURCE).addLocks(rows);
        return begin().setEnlist(Wire.Enlist.newBuilder()
                .setClaim(claim)
                .addBranches(Wire.Branch.newBuilder().setId(1).setResource(RESOURCE)));
    }

    /** Commits the transaction that the request names, with a message. */
    static Wire.Request.Builder commit(Wire.Request.Builder about, ByteString message) {
        Wire.Branch.Builder branch =
                Wire.Branch.newBuilder().setId(2).setResource(RESOURCE).setPayload(message);
        return about.clone()
                .setCommit(Wire.Commit.newBuilder()
                        .setClosing(Wire.Closing.newBuilder().addBranches(branch)));
    }

    static Wire.Request.Builder serve() {
        return Wire.Request.newBuilder()
                .setServe(Wire.Serve.newBuilder()
                        .setResource(RESOURCE)
                        .setCommitSlots(64)
                        .setRollbackSlots(64));
    }

    /** Bytes that do not compress. */
    static ByteString noise(int length) {
        byte[] bytes = new byte[length];
        ThreadLocalRandom.current().nextBytes(bytes);
        return ByteString.copyFrom(bytes);
    }

    Wire.Census census() throws IOException {
        return call(Wire.Request.newBuilder().setCount(Wire.Count.getDefaultInstance()))
                .getCensus();
    }

    Wire.Response call(Wire.Request.Builder request) throws IOException {
        return call(List.of(request)).get(0);
    }

    /** The responses, in the order of the requests. */
    List<Wire.Response> call(List<Wire.Request.Builder> requests) throws IOException {
        Wire.Response[] responses = new Wire.Response[requests.size()];
        for (int sent = 0, answered = 0; answered < responses.length; ) {
            for (; sent < responses.length && sent - answered < WINDOW; sent++) {
                raw.send(requests.get(sent).setId(sent));
            }
            Wire.ServerFrame frame = raw.read();
            if (frame.hasLease()) {
                leases.add(frame.getLease());
            } else {
                responses[(int) frame.getResponse().getId()] = frame.getResponse();
                answered++;
            }
        }
        return List.of(responses);
    }

    /** Does phase two until no transaction is live, and returns how many bytes of messages were committed. */
    long finishAll() throws IOException {
        long bytes = 0;
        assertThat(call(serve()).hasFailure()).isFalse();
        while (census().getLiveTransactions() > 0) {
            List<Wire.Request.Builder> reports = new ArrayList<>();
            for (Wire.Lease lease; (lease = leases.poll()) != null; ) {
                Wire.Report.Builder report =
                        Wire.Report.newBuilder().setLeaseId(lease.getId()).setResource(lease.getResource());
                for (Wire.Lease.Item item : lease.getItemsList()) {
                    report.addItemsBuilder().setXid(item.getXid()).setBranchId(item.getBranchId());
                    bytes += lease.getCommit() ? item.getPayload().size() : 0;
                }
                reports.add(Wire.Request.newBuilder().setReport(report));
            }
            call(reports);
        }
        return bytes;
    }

    @Override
    public void close() throws IOException {
        raw.close();
    }
}
