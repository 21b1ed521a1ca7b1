package dev.tenon.system.faults;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ThreadLocalRandom;

/** One plain connection to one coordinator. It shares no code with the client under test, and needs no thread. */
final class WireClient implements AutoCloseable {
    private static final int GREETING_MILLIS = 2_000;
    private static final int PATIENCE_MILLIS = 30_000;
    private static final int WINDOW = 200;

    private final Socket socket;
    private final DataInputStream in;
    private final DataOutputStream out;
    private final Wire.Welcome welcome;
    private final Queue<Wire.Lease> leases = new ArrayDeque<>();
    private long now;
    private long lastId;

    /** @throws IOException also if the coordinator is not the leader */
    WireClient(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        try {
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(GREETING_MILLIS);
            in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
            write(Wire.ClientFrame.newBuilder()
                    .setHello(Wire.Hello.newBuilder().setOldestVersion(1).setNewestVersion(Formats.WIRE_VERSION)));
            Wire.ServerFrame answer = read();
            if (!answer.hasWelcome()) {
                throw new IOException(answer.getRejection().getMessage());
            }
            welcome = answer.getWelcome();
            now = welcome.getNow();
            socket.setSoTimeout(PATIENCE_MILLIS);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    RawXid newXid(Duration timeout) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new RawXid(now + timeout.toMillis(), welcome.getClusterId(), random.nextLong(), random.nextLong());
    }

    Wire.Census census() throws IOException {
        return call(Wire.Request.newBuilder().setCount(Wire.Count.getDefaultInstance()))
                .getCensus();
    }

    Wire.Response call(Wire.Request.Builder request) throws IOException {
        return call(List.of(request)).get(0);
    }

    /** Sends many at a time, and returns the responses in the order of the requests. */
    List<Wire.Response> call(List<Wire.Request.Builder> requests) throws IOException {
        List<Wire.Response> responses = new ArrayList<>();
        for (int start = 0; start < requests.size(); start += WINDOW) {
            long firstId = lastId + 1;
            for (Wire.Request.Builder request : requests.subList(start, Math.min(requests.size(), start + WINDOW))) {
                write(Wire.ClientFrame.newBuilder().setRequest(request.setId(++lastId)));
            }
            Map<Long, Wire.Response> received = new HashMap<>();
            while (received.size() <= lastId - firstId) {
                receive(received);
            }
            for (long id = firstId; id <= lastId; id++) {
                responses.add(received.get(id));
            }
        }
        return responses;
    }

    /** The next lease that has come in, or null. */
    Wire.Lease pollLease() {
        return leases.poll();
    }

    /** Keeps an idle connection open. Unlike the other methods, any thread may call it. */
    synchronized void beat() throws IOException {
        write(Wire.ClientFrame.newBuilder().setHeartbeat(Wire.Heartbeat.getDefaultInstance()));
        out.flush();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private void receive(Map<Long, Wire.Response> responses) throws IOException {
        Wire.ServerFrame frame = read();
        switch (frame.getBodyCase()) {
            case RESPONSE -> responses.put(frame.getResponse().getId(), frame.getResponse());
            case LEASE -> leases.add(frame.getLease());
            case HEARTBEAT -> now = frame.getHeartbeat().getNow();
            default -> throw new IOException("The coordinator hung up: " + frame);
        }
    }

    private synchronized void write(Wire.ClientFrame.Builder frame) throws IOException {
        byte[] body = frame.build().toByteArray();
        out.writeInt(body.length);
        out.write(body);
    }

    private Wire.ServerFrame read() throws IOException {
        synchronized (this) {
            out.flush();
        }
        byte[] body = new byte[in.readInt()];
        in.readFully(body);
        return Wire.ServerFrame.parseFrom(body);
    }
}
