package dev.tenon.server.internal.admin;

import dev.tenon.server.internal.config.AccessToken;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps strangers and other web sites out. A browser sends requests to any address that a page names, loopback
 * included, so a port without a token needs these checks most.
 */
final class AdminAuthenticator {
    private static final String BEARER = "Bearer ";
    private static final Pattern LITERAL = Pattern.compile("localhost|\\d{1,3}(\\.\\d{1,3}){3}|\\[[0-9a-f:.]+]");

    private final @Nullable AccessToken token;
    private final List<String> ownNames;

    /** @param ownNames the host names that this node's settings give it */
    AdminAuthenticator(@Nullable AccessToken token, List<String> ownNames) {
        this.token = token;
        this.ownNames = ownNames;
    }

    void authenticate(AdminRequest request) {
        String host = request.headers.get("Host", "").toLowerCase(Locale.ROOT);
        requireOwnPage(request, host);
        if (token == null) {
            requireOwnName(host.replaceFirst(":\\d+$", ""));
        } else {
            String given = request.headers.get("Authorization", "");
            if (!given.regionMatches(true, 0, BEARER, 0, BEARER.length())
                    || !token.matches(given.substring(BEARER.length()).strip())) {
                throw new AdminException(AdminException.UNAUTHENTICATED, "The operator token is missing or wrong.");
            }
        }
        // No form can send this type, and a script of another site needs a CORS preflight, which never succeeds.
        String type = request.headers.get("Content-Type", "").toLowerCase(Locale.ROOT);
        if (request.method.equals("POST") && !type.matches("application/json\\s*(;.*)?")) {
            throw new AdminException(
                    AdminException.WRONG_TYPE, "An action needs the header 'Content-Type: application/json'.");
        }
    }

    /** Sec-Fetch-Site is asked first, as it stays true behind a proxy that rewrites Host. */
    private static void requireOwnPage(AdminRequest request, String host) {
        String site = request.headers.get("Sec-Fetch-Site");
        String origin = request.headers.get("Origin");
        boolean own = site != null
                ? site.equals("same-origin") || site.equals("none")
                : origin == null
                        || origin.equalsIgnoreCase("http://" + host)
                        || origin.equalsIgnoreCase("https://" + host);
        if (!own) {
            throw new AdminException(AdminException.FORBIDDEN, "Requests from another site's pages are refused.");
        }
    }

    /** A site that points its own name at this address would otherwise count as the console's own origin. */
    private void requireOwnName(String name) {
        if (!LITERAL.matcher(name).matches() && !ownNames.contains(name)) {
            throw new AdminException(
                    AdminException.FORBIDDEN,
                    "Without an operator token, this port answers only to an IP address,"
                            + " localhost, or a host name in its own settings. Use one of those, or set a token.");
        }
    }
}
