package dev.tenon.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.LastErrorException;
import com.sun.jna.Native;
import com.sun.jna.NativeLong;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * Delays every packet to 127.0.0.1 in this network namespace, by routing it out through a TUN device and writing it
 * back later. That needs less of the kernel than netem, which small virtual machines lack.
 */
final class DelayLine {
    private static final String DEVICE = "delay0";
    private static final int READ_WRITE = 2;
    private static final NativeLong TUNSETIFF = new NativeLong(0x400454caL);
    private static final short TUN_WITHOUT_HEADER = 0x1001;
    private static final int REQUEST_BYTES = 40;
    private static final int FLAGS_OFFSET = 16;
    private static final int MTU = 65_000;

    private static final String ROUTE_THROUGH_DEVICE = """
            set -e
            ip link set %1$s mtu %2$d txqueuelen 10000 up
            echo 1 >/proc/sys/net/ipv4/conf/%1$s/route_localnet
            echo 1 >/proc/sys/net/ipv4/conf/%1$s/accept_local
            echo 0 >/proc/sys/net/ipv4/conf/%1$s/rp_filter
            echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter
            ip route add 127.0.0.1/32 dev %1$s src 127.0.0.1 table 100
            ip rule add pref 10 lookup local
            ip rule add pref 5 iif lo lookup 100
            ip rule del pref 0
            """.formatted(DEVICE, MTU);

    private record Packet(ByteBuffer bytes, long dueNanos) {}

    private static final class C {
        static {
            Native.register("c");
        }

        static native int open(String path, int flags) throws LastErrorException;

        static native int ioctl(int file, NativeLong request, byte[] argument) throws LastErrorException;

        static native long read(int file, ByteBuffer bytes, long count) throws LastErrorException;

        static native long write(int file, ByteBuffer bytes, long count) throws LastErrorException;
    }

    private final BlockingQueue<Packet> inFlight = new LinkedBlockingQueue<>();
    private final int device = C.open("/dev/net/tun", READ_WRITE);
    private final Duration delay;

    private DelayLine(Duration delay) {
        this.delay = delay;
    }

    /** It lasts as long as this JVM, and applies to connections made from now on. */
    static void install(Duration delay) throws IOException, InterruptedException {
        DelayLine line = new DelayLine(delay);
        ByteBuffer request = ByteBuffer.allocate(REQUEST_BYTES).order(ByteOrder.nativeOrder());
        request.put(DEVICE.getBytes(UTF_8)).putShort(FLAGS_OFFSET, TUN_WITHOUT_HEADER);
        C.ioctl(line.device, TUNSETIFF, request.array());
        if (new ProcessBuilder("sh", "-c", ROUTE_THROUGH_DEVICE)
                        .inheritIO()
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("Could not route loopback traffic through " + DEVICE);
        }
        for (Runnable half : List.<Runnable>of(line::take, line::giveBack)) {
            Thread thread = new Thread(half, "delay-line");
            thread.setDaemon(true);
            thread.start();
        }
    }

    private void take() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(MTU);
        while (true) {
            byte[] bytes = new byte[(int) C.read(device, buffer, MTU)];
            buffer.get(0, bytes);
            inFlight.add(new Packet(ByteBuffer.wrap(bytes), System.nanoTime() + delay.toNanos()));
        }
    }

    private void giveBack() {
        try {
            while (true) {
                Packet packet = inFlight.take();
                while (packet.dueNanos() - System.nanoTime() > 0) {
                    LockSupport.parkNanos(packet.dueNanos() - System.nanoTime());
                }
                C.write(device, packet.bytes(), packet.bytes().remaining());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
