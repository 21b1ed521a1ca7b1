package dev.tenon.client.internal;

import dev.tenon.proto.internal.Address;
import io.netty.channel.Channel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.nio.file.Path;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** How the client and the coordinator know each other. Not a record, so that no text of it shows the token. */
public final class ClientCredentials {
    public static final ClientCredentials NONE = new ClientCredentials("", null);

    private final String token;
    private final @Nullable SslContext tls;

    private ClientCredentials(String token, @Nullable SslContext tls) {
        this.token = token;
        this.tls = tls;
    }

    public ClientCredentials withToken(String token) {
        return new ClientCredentials(token.replace("\uFEFF", "").strip(), tls);
    }

    /** With no file, the JVM's authorities are trusted. */
    public ClientCredentials withTls(@Nullable Path trustedCertificates) {
        try {
            SslContextBuilder builder = SslContextBuilder.forClient();
            if (trustedCertificates != null) {
                builder.trustManager(trustedCertificates.toFile());
            }
            return new ClientCredentials(token, builder.build());
        } catch (SSLException | IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "Cannot read trusted certificates, in PEM form, from " + trustedCertificates + ".", e);
        }
    }

    String token() {
        return token;
    }

    void secure(Channel channel, Address address) {
        if (tls != null) {
            SslHandler handler = tls.newHandler(channel.alloc(), address.host(), address.port());
            // Netty 4.1 does not verify the host name unless asked.
            SSLParameters parameters = handler.engine().getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            handler.engine().setSSLParameters(parameters);
            channel.pipeline().addLast(handler);
        }
    }
}
