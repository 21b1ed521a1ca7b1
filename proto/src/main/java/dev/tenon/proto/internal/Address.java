package dev.tenon.proto.internal;

import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host and port. The host stays a name, so that each use resolves it anew. */
public record Address(String host, int port) {
    public static final int DEFAULT_PORT = 7420;

    private static final Pattern FORM = Pattern.compile("(?:\\[([0-9a-f:.]+)]|([\\w.-]+))(?:\\s*:\\s*(\\d{1,5}))?");

    /** Reads {@code host}, {@code host:port} or {@code [ipv6]:port}. */
    public static Address parse(String text) {
        Matcher parts = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (parts.matches()) {
            int port = parts.group(3) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(3));
            if (port <= 0xffff) {
                return new Address(parts.group(1) == null ? parts.group(2) : parts.group(1), port);
            }
        }
        throw new IllegalArgumentException("'" + text.strip()
                + "' is not an address. Write host:port with a port up to 65535, as in 127.0.0.1:7420 or [::1]:7420.");
    }

    /** Reads a comma-separated list of one or more addresses. */
    public static List<Address> parseAll(String text) {
        List<Address> addresses = Arrays.stream(text.split(",", -1))
                .filter(part -> !part.isBlank())
                .map(Address::parse)
                .distinct()
                .toList();
        if (addresses.isEmpty()) {
            throw new IllegalArgumentException("No address is given. Write host:port, as in 127.0.0.1:7420.");
        }
        return addresses;
    }

    public InetSocketAddress resolve() {
        return new InetSocketAddress(host, port);
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
