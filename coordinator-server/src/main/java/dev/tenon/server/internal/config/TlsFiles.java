package dev.tenon.server.internal.config;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * This node's PEM files.
 *
 * @param peerAuthority signs the members' certificates and no others; with it, members verify each other
 */
public record TlsFiles(Path certificate, Path key, @Nullable Path peerAuthority) {
    public TlsFiles {
        requireReadable(certificate);
        requireReadable(key);
        if (peerAuthority != null) {
            requireReadable(peerAuthority);
        }
    }

    /** For the ports that clients and operators use. */
    public SslContext serverContext() {
        try {
            return SslContextBuilder.forServer(certificate.toFile(), key.toFile())
                    .build();
        } catch (SSLException | IllegalArgumentException e) {
            throw new StartupException(
                    "Cannot set up TLS: " + e.getMessage()
                            + ". Both files must be PEM, and the key unencrypted PKCS #8.",
                    e);
        }
    }

    private static void requireReadable(Path file) {
        if (!Files.isReadable(file)) {
            throw new StartupException("Cannot read the TLS file " + file + ".");
        }
    }
}
