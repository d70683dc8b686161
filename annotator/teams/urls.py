from django.urls import path

from annotator.projects.models import Role
from annotator.projects.pages import plain_project_page
from annotator.teams import api, pages

urlpatterns = [
    path("join/<slug:secret>/", pages.join, name="join"),
    path("projects/<int:project_id>/team/", plain_project_page, {"template": "teams/team.html", "role": Role.LEAD}),
    path("api/projects/<int:project_id>/members/", api.Members.as_view()),
    path("api/projects/<int:project_id>/members/<int:user_id>/", api.Member.as_view()),
    path("api/projects/<int:project_id>/membership/", api.OwnMembership.as_view()),
    path("api/projects/<int:project_id>/invitations/", api.Invitations.as_view()),
    path("api/projects/<int:project_id>/invitations/<int:invitation_id>/", api.InvitationDetail.as_view()),
]
