"""General English that tool names and searches use. None of it belongs to one server."""

from functools import cache

from mcp_trim_rules import terms

GRAMMAR = frozenset(
    """a about after again also am an and any are as at be been before being but by can could did do does for
    from had has have he her here him his how i if in into is it its just let like may need no of on one or
    our please s she should so some t than that the their them then there these they this those to tool
    tools up us use using via want was we were what when where whether which while who will with would you
    your""".split()
)

# Each line holds words that may stand for one another. A word may be on several lines.
_ACTIONS = """
create add new make insert register generate open start post submit build file
get fetch retrieve read show view display see look describe detail info inspect load pull check
list all show enumerate browse every display available
search find query lookup look locate filter discover
update edit modify change set alter patch rename adjust configure replace correct fix switch
delete remove destroy drop erase clear purge discard trash rid wipe
cancel abort stop terminate kill halt end
pause suspend hold snooze mute silence freeze
resume unpause continue reactivate restart
restart reboot reload redeploy
run execute invoke trigger start launch kick perform
send post publish submit notify deliver
copy duplicate clone fork
move transfer relocate reorder migrate
upload import attach put
download export save dump backup
enable activate turn allow
disable deactivate off block
close resolve complete finish done mark
restore recover undo revert rollback unarchive undelete reopen back
assign delegate reassign give
link connect associate attach relate bind
unlink disconnect detach unassign revoke remove
validate verify check test lint confirm
convert transform format translate render parse
calculate compute estimate count measure
analyze evaluate assess examine diagnose
compare diff difference
merge combine join
split divide separate
subscribe watch follow monitor track
unsubscribe unwatch unfollow
approve accept confirm acknowledge
reject decline deny dismiss
share invite grant
login signin authenticate auth authorize
buy purchase order provision
sort order rank arrange
write append insert type
sync synchronize refresh
"""
_THINGS = """
user member people person account profile teammate
me my myself current viewer whoami own authenticated
customer client buyer contact
organization org company workspace tenant
team group
issue ticket bug task
comment note reply remark
message sms text chat dm
email mail inbox
folder directory dir
document doc file page
spreadsheet sheet workbook excel
presentation slide deck
image picture photo screenshot img
audio sound voice speech recording
attachment file upload asset
label tag category
status state health progress
setting config configuration preference option
permission access role privilege
credential secret token key password
history log activity audit timeline
statistic stats metric analytics usage summary report
event meeting appointment
schedule calendar shift rota
reminder alert notification alarm
cost price fee pricing charge
payment transaction charge pay
invoice bill billing receipt
discount coupon promo voucher
product item goods
sprint cycle iteration
version revision release
repository repo
application app
database db
environment env
variable var
server host machine instance vm
location place address position
route direction navigation
url link
webhook hook callback
phone telephone call
column field property attribute
row record entry
error failure exception crash
batch bulk multiple many several
latest recent last newest
count number total
deadline due
template preset blueprint
"""
ACTIONS = frozenset(_ACTIONS.split())


@cache
def synonyms() -> dict[str, set[str]]:
    """By stem."""
    table: dict[str, set[str]] = {}
    for line in (_ACTIONS + _THINGS).splitlines():
        stems = set(terms(line))
        for stem in stems:
            table.setdefault(stem, set()).update(stems - {stem})
    return table
