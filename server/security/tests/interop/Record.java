import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.ietf.jgss.GSSContext;
import org.ietf.jgss.GSSManager;
import org.ietf.jgss.GSSName;
import org.ietf.jgss.MessageProp;
import org.ietf.jgss.Oid;

/**
 * Records the client's side of Kerberos exchanges, for the tests that have no KDC. A line holds the time, the first
 * token and the last. To renew them: ./run sh -c 'java -cp $KDC_DIR Record'
 */
public final class Record {
  private static final byte NO_LAYER = 1;
  private static final byte CONFIDENTIALITY = 4;

  public static void main(String[] args) throws Exception {
    System.setProperty("java.security.krb5.conf", System.getenv("KRB5_CONFIG"));
    System.setProperty("javax.security.auth.useSubjectCredsOnly", "false");
    List<String> lines = new ArrayList<>();
    for (String service : List.of("aes128-sha1", "aes256-sha1", "aes128-sha2", "aes256-sha2")) {
      lines.add(exchange(service, false, NO_LAYER, service.startsWith("aes128")));
    }
    lines.add(exchange("aes256-sha1", false, CONFIDENTIALITY, false));
    lines.add(exchange("aes256-sha1", true, NO_LAYER, false));
    Files.write(Path.of("../recorded/exchanges"), lines);
    Path keytab = Path.of(System.getenv("KDC_DIR"), "server.keytab");
    Files.write(Path.of("../recorded/server.keytab"), Files.readAllBytes(keytab));
  }

  private static String exchange(String service, boolean mutual, byte layer, boolean sealed) throws Exception {
    GSSManager manager = GSSManager.getInstance();
    GSSName name = manager.createName(service + "@localhost", GSSName.NT_HOSTBASED_SERVICE);
    GSSContext context = manager.createContext(name, new Oid("1.2.840.113554.1.2.2"), null, 0);
    context.requestMutualAuth(mutual);
    byte[] first = context.initSecContext(new byte[0], 0, 0);
    // A mutual exchange cannot go on without the server.
    byte[] last = mutual ? new byte[1] : context.wrap(new byte[] {layer, 0, 0, 0}, 0, 4, new MessageProp(sealed));
    List<String> tokens = Stream.of(first, last).map(Base64.getEncoder()::encodeToString).toList();
    return Instant.now().getEpochSecond() + " " + String.join(" ", tokens);
  }
}
