import { expect, test } from "vitest";
import { parseName } from "./name";
import {
  bucketKind,
  namesAcceptedState,
  namesAdministrator,
  namesAuthor,
  namesBilling,
  namesPowerfulRole,
  namesPrivateState,
  namesPublishedState,
  namesRestriction,
  namesSensitiveData,
  namesTicket,
  namesTrustedActor,
} from "./values";

test.each([
  ["user", "users Users usuários utilizadores utilisateurs Benutzer utenti gebruikers pengguna kullanıcılar"],
  ["profile", "user_profiles UserProfile perfis perfiles benutzerprofile profili profielen kullanici_profilleri"],
  ["notification", "notificações notificaciones benachrichtigungen notifiche meldingen bildirimler"],
  ["address", "shipping_addresses endereco_de_entrega rechnungsadresse indirizzi alamat_pengiriman"],
  ["purchase", "orders pedidos Aufträge auftraege facturen ordini siparisler"],
  ["birth", "date_of_birth dateOfBirth data_de_nascimento date_de_naissance geburtsdatum"],
])("the head noun is %s", (concept, names) => {
  expect(names.split(" ").filter((name) => !parseName(name).hasHead(concept))).toEqual([]);
});

test.each([
  ["purchase", "order_statuses itens_pedido"],
  ["email", "email_template modelo_email"],
  ["score", "range notebook"],
  ["user", "user_名前 用户"],
])("the head noun is not %s", (concept, names) => {
  expect(names.split(" ").filter((name) => parseName(name).hasHead(concept))).toEqual([]);
});

test.each([
  [
    namesPowerfulRole,
    "admin is_admin isadmin SUPER_ADMIN owner has_staff_role gestor beheerder yönetici moderadores",
    "user member owner_id manager_id badminton supermarket viewer",
  ],
  [namesPublishedState, "published public PUBLICADO veröffentlicht publié", "unpublished not_public draft private"],
  [namesPrivateState, "private draft rascunho Entwurf brouillon gizli", "public published"],
  [namesAcceptedState, "accepted approved active paid aceito aprobada bezahlt", "pending inactive unpaid not_approved"],
  [
    namesAuthor,
    "user_id userId author_id sender_id owner created_by created_by_user_id criado_por id_usuario benutzer_id creato_da_id remetente_id",
    "recipient_id assignee_id member_id to_user_id target_user_id updated_by destinatario_id id",
  ],
  [namesAdministrator, "admin isadmin super_admin 'staff' administrador", "owner member supermarket"],
  [
    namesTicket,
    "token share_token id_token invite_code referralCode code key_hash codigo_convite einladungscode",
    "token_id country_code title",
  ],
  [namesSensitiveData, "api_key user_id audit_logs telefone senha zahlungen", "countries name logo catalog"],
  [
    namesBilling,
    "stripe_customer_id stripe_events paddle_id subscription_id mercadopago_id",
    "billing_address customer_id price",
  ],
])("%o", (names, yes, no) => {
  expect(yes.split(" ").filter((text) => !names(text))).toEqual([]);
  expect(no.split(" ").filter((text) => names(text))).toEqual([]);
});

test.each([
  ["avatars", "media"],
  ["product-images", "media"],
  ["imagens", "media"],
  ["documents", "private"],
  ["kyc-photos", "private"],
  ["comprovantes", "private"],
  ["order-exports", "private"],
  ["public-documents", null],
  ["chat-images", null],
  ["uploads", null],
])("the bucket %s is %s", (id, kind) => {
  expect(bucketKind(id)).toBe(kind);
});

test.each([
  ["Service role can manage orders", "server"],
  ["Allow service_role full access", "server"],
  ["System can insert notifications", "server"],
  ["Edge functions can insert", "server"],
  ["Sistema pode inserir logs", "server"],
  ["logs_insert_system", "server"],
  ["Enable insert for service role only", "server"],
  ["Only admins can update roles", "admin"],
  ["Admins podem ver todos os pedidos", "admin"],
  ["Admins and moderators can delete", "admin"],
  ["Enable update for admins", "admin"],
  ["System settings are viewable by admins", "admin"],
  ["admin_all_profiles", "admin"],
  ["files_admin_delete", "admin"],
  ["Users can view system settings", null],
  ["Users and admins can read", null],
  ["Anyone can validate admin codes", null],
  ["Public read services", null],
  ["Read services", null],
  ["posts_update_own_or_admin", null],
  ["admin_invites_select", null],
])("the policy %j is for %s", (name, actor) => {
  expect(namesTrustedActor(name)).toBe(actor);
});

test("a policy that is named after its table names no actor", () => {
  expect(namesTrustedActor("staff_select", "staff")).toBeNull();
  expect(namesTrustedActor("staff_select", "orders")).toBe("admin");
});

test.each([
  ["Require MFA", true],
  ["Block anonymous access", true],
  ["deny_all", true],
  ["Apenas administradores", true],
  ["Users can block others", false],
  ["blocks_select_own", false],
  ["Users read their notes", false],
])("%j is a restriction: %s", (name, expected) => {
  expect(namesRestriction(name)).toBe(expected);
});
