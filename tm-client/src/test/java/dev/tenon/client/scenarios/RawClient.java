package dev.tenon.client.scenarios;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.Wire;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Speaks the wire protocol over a plain socket, with none of the real client's manners. */
final class RawClient implements AutoCloseable {
    final Socket socket = new Socket();

    RawClient(String address) throws IOException {
        socket.setReceiveBufferSize(64 << 10);
        socket.setTcpNoDelay(true);
        socket.connect(Address.parse(address).resolve());
        socket.setSoTimeout(90_000);
    }

    static boolean isWelcomeAt(String address) {
        try (RawClient client = new RawClient(address)) {
            return client.greet().hasWelcome();
        } catch (IOException down) {
            return false;
        }
    }

    Wire.ServerFrame greet() throws IOException {
        return greet(Wire.Hello.newBuilder().setOldestVersion(1).setNewestVersion(1));
    }

    Wire.ServerFrame greet(Wire.Hello.Builder hello) throws IOException {
        send(Wire.ClientFrame.newBuilder().setHello(hello).build().toByteArray());
        return read();
    }

    void send(Wire.Request.Builder request) throws IOException {
        Wire.ClientFrame frame =
                Wire.ClientFrame.newBuilder().setRequest(request).build();
        // Streamed, so that many connections can send one large message without a copy each.
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream(), 1024));
        out.writeInt(frame.getSerializedSize());
        frame.writeTo(out);
        out.flush();
    }

    void send(byte[] message) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(4 + message.length)
                        .putInt(message.length)
                        .put(message)
                        .array());
    }

    /** The next frame that is not a heartbeat. */
    Wire.ServerFrame read() throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        Wire.ServerFrame frame;
        do {
            frame = Wire.ServerFrame.parseFrom(in.readNBytes(in.readInt()));
        } while (frame.hasHeartbeat());
        return frame;
    }

    /** Every frame until the coordinator closes the connection. */
    List<Wire.ServerFrame> readToEnd() throws IOException {
        List<Wire.ServerFrame> frames = new ArrayList<>();
        try {
            while (true) {
                frames.add(read());
            }
        } catch (EOFException | SocketException closed) {
            return frames;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
