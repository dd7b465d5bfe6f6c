import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Base64;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.RealmCallback;
import javax.security.sasl.Sasl;
import javax.security.sasl.SaslClient;

/** The JDK's SASL client, speaking the lines of Cyrus's sample client: MECHANISM SERVICE HOST MUTUAL USER PASSWORD. */
public final class SaslPeer {
  public static void main(String[] args) throws Exception {
    String user = args[4];
    SaslClient client = Sasl.createSaslClient(
        new String[] {args[0]}, user, args[1], args[2], Map.of(Sasl.SERVER_AUTH, args[3]), callbacks -> {
          for (Callback callback : callbacks) {
            if (callback instanceof NameCallback name) name.setName(user);
            if (callback instanceof PasswordCallback password) password.setPassword(args[5].toCharArray());
            if (callback instanceof RealmCallback realm) realm.setText(realm.getDefaultText());
          }
        });
    BufferedReader server = new BufferedReader(new InputStreamReader(System.in));
    send(client.hasInitialResponse() ? client.evaluateChallenge(new byte[0]) : null);
    while (!client.isComplete()) {
      send(client.evaluateChallenge(Base64.getDecoder().decode(server.readLine().substring("S: ".length()))));
    }
    System.out.println("Negotiation complete");
  }

  private static void send(byte[] token) {
    System.out.println("C: " + (token == null ? "" : Base64.getEncoder().encodeToString(token)));
  }
}
